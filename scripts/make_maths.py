"""Runs the notebooks of the maths course, and publishes them as the pages in docs/maths/."""

import argparse
import sys

from maths.gpu_results import MissingResultsError, record_results, restore_results
from maths.pages import page_of
from maths.running import CHAPTERS, run_chapter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", type=int, help="their numbers (default: all)")
    parser.add_argument(
        "--gpu", action="store_true", help="run the GPU cells, and keep the results"
    )
    args = parser.parse_args()
    paths = {int(path.name[:2]): path for path in CHAPTERS}
    if unknown := set(args.chapters) - set(paths):
        parser.error(f"there is no chapter {min(unknown)}: use 1 to {max(paths)}")
    for number in args.chapters or paths:
        notebook = run_chapter(paths[number], args.gpu)
        try:
            (record_results if args.gpu else restore_results)(paths[number], notebook)
        except MissingResultsError as error:
            sys.exit(f"error: {error}")
        page = page_of(paths[number], notebook)
        page.write()
        print(page.path.name)


if __name__ == "__main__":
    main()
