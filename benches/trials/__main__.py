import argparse

from . import crashes, crowd, full_disk, fuzzing, many_models, proxy, turns

TRIALS = {
    module.__name__.rpartition(".")[2]: module.run
    for module in (crashes, full_disk, crowd, turns, many_models, fuzzing, proxy)
}

parser = argparse.ArgumentParser(prog="prove", description=f"The trials are {', '.join(TRIALS)}.")
parser.add_argument("names", nargs="*", help="default: all")
parser.add_argument("--size", type=float, default=1, help="a factor for rounds, minutes and counts")
options = parser.parse_args()
for name in options.names or TRIALS:
    for finding in TRIALS[name](options.size):
        print(f"{name}: {finding}", flush=True)
