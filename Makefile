# Short names for the CMake commands. Each target first installs the Debian packages that it lacks.

BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
export CMAKE_GENERATOR ?= Ninja

configure = cmake -S . -B $(BUILD) -DTREADLE_WERROR=ON $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) -j $(JOBS)
libraries_only = -DBUILD_TESTING=OFF -DTREADLE_EXAMPLES=OFF

.PHONY: all demo trace test soak bench install deb clean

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

trace:
	@BUILD=$(BUILD) JOBS=$(JOBS) tools/trace-demo '$(TREE)'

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

# It builds in a folder of its own, so that sudo leaves no file of root's in the checkout.
install:
	@tools/install-packages build manual
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	cmake -S . -B "$$folder" -DCMAKE_INSTALL_PREFIX='$(PREFIX)' $(libraries_only) $(CMAKE_FLAGS) && \
	cmake --build "$$folder" -j $(JOBS) && \
	cmake --install "$$folder"

deb:
	@tools/install-packages build manual deb
	cmake -S . -B $(BUILD)/deb -DCMAKE_INSTALL_PREFIX=/usr $(libraries_only)
	cmake --build $(BUILD)/deb -j $(JOBS) --target package

clean:
	rm -rf $(BUILD)
