"""Every pipeline, with more threads than cores. ThreadSanitizer runs these."""

import pytest
from sharing import run_resumed
from support import DATA, TIMEOUT_SECONDS, compute, read_hdf5, start

PEPTIDE = (DATA / "peptide.dcd", "--top", DATA / "peptide.psf")
COMMANDS = [
    ("rmsd-matrix", *PEPTIDE, "--select", "name CA", "--make-whole", "--compress", 1, "-o", "m.txt"),
    ("cluster", *PEPTIDE, "--select", "name CA", "--cutoff", 1, "--extract", "0=largest.dcd"),
    ("pme-grid", *PEPTIDE, "--select", "protein", "--step", 10, "--grid", 12, "--forces"),
    ("sample-sensors", DATA / "beam.h5", "--record", "raw,rms,max"),
    ("field-math", DATA / "vortex.nek5000", "-e", "k = u*u + v*v; E = integral(k); U = time_mean(u)"),
    ("pack-gauge", DATA / "su3.nersc", "--reconstruct", 12),
    ("convert-gauge", DATA / "su3.nersc", "-o", "su3.ildg"),
]


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
def test_many_threads_give_what_one_does(words):
    one, many = (compute(*words, "--device", "cpu", "--threads", count) for count in (1, 4))
    assert one and one.keys() == many.keys()
    for name, values in one.items():
        assert values.tobytes() == many[name].tobytes(), name


def test_two_devices_and_a_checkpoint_give_what_a_plain_run_does():
    plain = compute(*COMMANDS[0], "--device", "cpu")["rmsd"]
    run_resumed(*COMMANDS[0], "--device", "cpu,cpu", "--threads", 4, "-o", "resumed.h5", most_stops=1)
    assert read_hdf5("resumed.h5")["rmsd"].tobytes() == plain.tobytes()


def test_a_reader_that_leaves_stops_every_thread():
    process = start("rmsd-matrix", *PEPTIDE, "--select", "name CA", "--device", "cpu", "--threads", 4)
    process.stdout.close()
    assert process.wait(TIMEOUT_SECONDS) == 0, process.stderr.read()
