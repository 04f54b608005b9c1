"""A real MPI program, built with Debian's MPICH."""

import shutil
import subprocess

import pytest

from tests.live.harness import public_directory, require

# The whole output on two ranks. Two copies that never met would each print "1 ranks, sum 1".
TWO_RANKS = "2 ranks, sum 3\n"
TWELVE_RANKS = "12 ranks, sum 78\n"

_SOURCE = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, size, mine, sum;
    setenv("UCX_TLS", "self,sm", 1); /* shared memory, and no network */
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    mine = rank + 1;
    MPI_Reduce(&mine, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%d ranks, sum %d\n", size, sum);
    return MPI_Finalize();
}
"""


@pytest.fixture(scope="session")
def mpi_program():
    """The program's path. Start it with `mpiexec` or `srun --mpi=pmi2`."""
    require(shutil.which("mpicc.mpich"), "MPICH (gcc, mpich, libmpich-dev)")
    with public_directory() as directory:
        source, program = directory / "ranks.c", directory / "ranks"
        source.write_text(_SOURCE)
        subprocess.run(["mpicc.mpich", "-o", program, source], check=True)
        yield program
