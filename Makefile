# Short names for the CMake commands. Each target first installs the Debian packages that it lacks.

BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
export CMAKE_GENERATOR ?= Ninja

configure = cmake -S . -B $(BUILD) -DTREADLE_WERROR=ON -DCMAKE_INSTALL_PREFIX=$(PREFIX) $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) -j $(JOBS)

.PHONY: all demo test soak bench install deb clean

all:
	@tools/install-packages build
	$(configure)
	$(compile)

# `make demo TREE=/usr/share` checksums another tree.
TREE ?= include
demo:
	@tools/install-packages build demo
	$(configure)
	$(compile) --target example_blocked_readers example_checksum
	@echo
	$(BUILD)/examples/bin/blocked_readers
	@echo
	$(BUILD)/examples/bin/checksum '$(TREE)'

# `make test ONLY=sched.preempt` runs the tests whose names match.
test:
	@tools/install-packages build demo test examples
	$(configure)
	$(compile)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error -R '$(or $(ONLY),.)'

# `make soak MINUTES=5` is a shorter one.
MINUTES ?= 45
soak:
	@tools/install-packages build test
	BUILD=$(BUILD) JOBS=$(JOBS) tools/stress $$(($(MINUTES) * 60))

bench:
	bench/run

install:
	@tools/install-packages build manual
	$(configure)
	$(compile) --target installed
	cmake --install $(BUILD)

deb:
	@tools/install-packages build manual deb
	cmake -S . -B $(BUILD)/deb -DCMAKE_INSTALL_PREFIX=/usr -DBUILD_TESTING=OFF -DTREADLE_EXAMPLES=OFF
	cmake --build $(BUILD)/deb -j $(JOBS) --target package

clean:
	rm -rf $(BUILD)
