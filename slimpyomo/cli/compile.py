"""Compile every search now, so that no later fit has to."""

import argparse
import sys


def run(options: argparse.Namespace) -> None:
    from slimpyomo.kernels.warm_up import fill_cache

    print("slimpyomo: compiling whatever the cache lacks. It can take a minute or two.", file=sys.stderr)
    print(f"The cache is complete for this kind of processor, in {fill_cache()}")
