# Short names for the CMake commands. Each target first installs the Debian packages that it lacks.

BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
export CMAKE_GENERATOR ?= Ninja

configure = cmake -S . -B $(BUILD) -DTREADLE_WERROR=ON -DCMAKE_INSTALL_PREFIX=$(PREFIX) $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) -j $(JOBS)

.PHONY: all test bench install clean

all:
	@tools/install-packages build
	$(configure)
	$(compile)

# `make test ONLY=sched.preempt` runs the tests whose names match.
test:
	@tools/install-packages build demo test
	$(configure)
	$(compile)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error -R '$(or $(ONLY),.)'

bench:
	bench/run

install: all
	cmake --install $(BUILD)

clean:
	rm -rf $(BUILD)
