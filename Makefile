# Meson does the building. This gives the usual jobs their usual names.
PREFIX ?= /usr/local
SECONDS ?= 300
PYTHON ?= /usr/bin/python3
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
export PYTHONDONTWRITEBYTECODE := 1

.PHONY: all demo test fuzz lint format bench install deb clean

all: build/build.ninja
	@ninja -C build

build/build.ninja:
	meson setup build

demo:
	@./setup demo
	@$(MAKE) --no-print-directory all
	$(AS_ROOT) build/wick flame -- clang++-22 -std=c++23 -O2 -c bench/workloads/templates.cpp -o /dev/null
	@echo "Open $(CURDIR)/flame.html in a browser."

test:
	@./setup test
	@$(MAKE) --no-print-directory all
	@meson configure build -Dtests=true >/dev/null
	npm ci --silent --prefer-offline
	meson test -C build --print-errorlogs
	$(PYTHON) -m pytest
	@$(MAKE) --no-print-directory build/checked/build.ninja
	@ninja -C build/checked
	meson test -C build/checked --print-errorlogs
	WICK=$(CURDIR)/build/checked/wick $(PYTHON) -m pytest --sanitized

# Under the address and undefined-behaviour sanitizers.
CHECKED := -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1

build/checked/build.ninja:
	meson setup build/checked $(CHECKED) -Dtests=true

build/fuzz/build.ninja:
	CC=clang-22 meson setup build/fuzz $(CHECKED) -Dfuzzers=true

fuzz:
	@./setup test
	@$(MAKE) --no-print-directory all build/fuzz/build.ninja
	@ninja -C build/fuzz
	$(PYTHON) tests/fuzz/run.py $(SECONDS) $(TARGETS)

lint:
	@./setup lint
	@$(MAKE) --no-print-directory all
	@meson configure build -Dtests=true >/dev/null && ninja -C build
	@scripts/lint

format:
	@scripts/lint --format

bench:
	@./setup bench
	@$(MAKE) --no-print-directory all
	$(AS_ROOT) $(PYTHON) -B bench/run.py $(FIGURES)

install: all
	install -D build/wick $(DESTDIR)$(PREFIX)/bin/wick
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/wick README.md CHANGELOG.md LICENSE
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/wick/docs docs/*
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/wick/packaging packaging/wick.service
	umask 022 && $(PYTHON) packaging/manual.py build/wick $(DESTDIR)$(PREFIX)/share

deb:
	@./setup deb
	@packaging/deb

clean:
	rm -rf build
