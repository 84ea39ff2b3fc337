import subprocess
import sys

from support.helpers import small_score

FORKS = """
import gc, os, signal, sys, lightstudio
film = lightstudio.load(sys.argv[1], device="cpu", threads=3)
frame = film.frame(3)
if not (child := os.fork()):
    signal.alarm(20)
    differs = (film.frame(3) != frame).any()
    del film
    gc.collect()
    os._exit(int(differs))
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_a_forked_child_draws_and_frees_its_parents_film():
    subprocess.run([sys.executable, "-c", FORKS, small_score()], check=True)
