# Tests of the C core without Python. `make -C tests/native` runs them all; see docs/testing.md.
BUILD := ../../build/native
CORE := $(wildcard $(addprefix ../../csrc/,core/*.c kernels/*.c system/*.c))
FLAGS := -std=c11 -g -O2 -Wall -Wextra -Werror -pthread -I../../csrc
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 20
PROGRAMS := kernels neon threads limits fuzz_rules fuzz_planner

.PHONY: all fuzz windows $(PROGRAMS)
all: $(PROGRAMS) windows
fuzz: fuzz_rules fuzz_planner

$(BUILD)/kernels: COMPILE = $(CC) $(FLAGS) -O3
$(BUILD)/neon: COMPILE = aarch64-linux-gnu-gcc $(FLAGS) -static
$(BUILD)/threads: COMPILE = clang $(FLAGS) -fsanitize=thread
$(BUILD)/limits: COMPILE = $(CC) $(FLAGS)
$(BUILD)/fuzz_%: COMPILE = clang $(FLAGS) $(SANITIZE) -fsanitize=fuzzer

$(BUILD)/kernels $(BUILD)/neon: kernels_main.c copy_case.c $(CORE)
$(BUILD)/threads: threads_main.c $(CORE)
$(BUILD)/limits: limits_main.c ../../csrc/system/linux_limits.c
$(BUILD)/fuzz_rules: fuzz_rules.c $(addprefix ../../csrc/core/,fault.c form.c node.c slice_rules.c split_rules.c)
$(BUILD)/fuzz_planner: fuzz_planner.c copy_case.c $(CORE)

$(addprefix $(BUILD)/,$(PROGRAMS)): $(wildcard ../../csrc/*/*.h *.h) Makefile
	@mkdir -p $(BUILD)
	@$(COMPILE) $(filter %.c,$^) -o $@

kernels: $(BUILD)/kernels
	$< 30000
	qemu-x86_64 -cpu Nehalem $< 300
	qemu-x86_64 -cpu Haswell,check=off $< 3000

neon: $(BUILD)/neon
	qemu-aarch64 $< 5000

threads: $(BUILD)/threads
	$<

limits: $(BUILD)/limits
	rm -rf $<.mock && mkdir $<.mock && $< $<.mock

fuzz_rules fuzz_planner: %: $(BUILD)/%
	mkdir -p $<.corpus
	$< -seed=1 -dict=fuzz.dict -max_len=256 -max_total_time=$(FUZZ_SECONDS) \
		-artifact_prefix=$<. $<.corpus 2>$<.log || { tail -n 60 $<.log; exit 1; }
	echo "$@: $$(tail -n 1 $<.log)"

windows:
	@mkdir -p $(BUILD)
	@x86_64-w64-mingw32-gcc $(FLAGS) -shared $(CORE) -o $(BUILD)/core.dll && echo "windows: links"
