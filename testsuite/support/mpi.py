"""The MPI libraries of the tests. None is reached through Debian's alternatives, such as `mpicc`,
which go to whichever was installed with the highest priority."""
import shutil

from conda import conda
from harness import LIB, compile_program, require, run

HYDRA = ["-launcher", "fork", "-hosts", "127.0.0.1"]
OPEN_MPI = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
# For Open MPI 4, whose daemon is orted. The launcher of 5 refuses this setting.
ON_LOOPBACK = ["--mca", "oob_tcp_if_include", "lo"] if shutil.which("orted") else []
# Shared memory, so that the ranks use no network.
LOCAL = {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm", "OMPI_MCA_pml": "ob1",
         "OMPI_MCA_btl": "self,vader", "OMPI_MCA_plm": "^rsh,slurm"}


class Mpi:
    def __init__(self, launcher, compiler="gcc", flags=(), python=None):
        self.launcher = [require(launcher[0]), *launcher[1:]]
        self.compiler, self.flags, self.python = compiler, flags, python

    def compile(self, source, *flags, **options):
        require(LIB / "mpi.so")
        return compile_program(source, "-fno-builtin", *flags, *self.flags, compiler=self.compiler,
                               **options)

    def run(self, ranks, *command, **options):
        return run([*self.launcher, "-n", ranks, *command], env=LOCAL, **options)


def from_conda(package, options, *flags):
    prefix = conda(package, "mpi4py")
    paths = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    return Mpi([prefix / "bin/mpiexec", *options], flags=[*paths, *flags],
               python=prefix / "bin/python")


KINDS = {
    "mpich": lambda: Mpi(["mpiexec.mpich", *HYDRA], "mpicc.mpich"),
    "openmpi": lambda: Mpi(["mpiexec.openmpi", *OPEN_MPI, *ON_LOOPBACK], "mpicc.openmpi"),
    "mpich5": lambda: from_conda("mpich=5", HYDRA, "-lmpi"),
    "openmpi5": lambda: from_conda("openmpi=5", OPEN_MPI, "-lmpi"),
    "standard": lambda: from_conda("mpich=5", HYDRA, "-DMPI_ABI", "-lmpi_abi"),
}
