"""Fails if a loop that is built for AVX calls a function of ours: check_inlining.py OBJDUMP LIBRARY

Such a function is built for the baseline CPU and runs one item at a time. The bytes stay the same,
so no test would notice that the loop has become several times slower. Those in ls::avx2 are built
for AVX themselves, and those that Simd::call chooses among are built for each CPU.
"""

import re
import subprocess
import sys


def calls_left(listing: str) -> set[str]:
    loops = [function for function in listing.split("\n\n") if re.search("%[yz]mm", function)]
    if not loops:
        sys.exit("the library has no loops that are built for AVX")
    names = {name for loop in loops for name in re.findall(r"\scallq? .*? <(.*ls::.*)>", loop)}
    return {name for name in names if not re.match(r"(void )?ls::(avx2::|\w+_call<)", name)}


if __name__ == "__main__":
    command = [sys.argv[1], "--disassemble", "--demangle", sys.argv[2]]
    if names := calls_left(subprocess.check_output(command, text=True)):
        sys.exit("\n".join(["mark these with LS_INLINE:", *sorted(names)]))
