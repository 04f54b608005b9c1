import pytest

from gridhost.runner import LocalRunner
from gridmodel.causes import Cause
from gridmodel.errors import BadConfiguration, Refused
from gridmodel.site.backends import BackendSettings
from lrms.sge.backend import GridEngine
from tests.launching import shell_job
from tests.lrms.contract.suite import Contract


class TestGridEngine(Contract):
    @pytest.fixture
    def backend(self, cell, tmp_path):
        return GridEngine(BackendSettings(lrms="sge"), LocalRunner(), tmp_path)

    def test_requests_reach_the_scheduler(self, cell, submit):
        limits = {"wall_seconds": 30 * 3600, "cpu_seconds": 630}
        memory = {"min_memory_bytes": 2**20 + 1, "max_memory_bytes": 2**30}
        job = submit(shell_job("true", queue="all.q", count=3, **limits, **memory), held=True)

        details = cell.run("qstat", "-j", job.id)

        for request in ("h_rt=108000", "h_cpu=630", "mem_total=2M", "h_vmem=1024M", "smp range: 3"):
            assert request in details

    def test_an_impossible_request_is_refused_with_grid_engines_reason(self, submit):
        with pytest.raises(Refused, match=r"can ever run this job: .*offers only hl:mem_total"):
            submit(shell_job("true", min_memory_bytes=2**50))

    def test_an_unknown_project_is_refused(self, submit):
        with pytest.raises(Refused, match="nosuch") as refusal:
            submit(shell_job("true", project="nosuch"))
        assert refusal.value.cause is Cause.UNKNOWN_PROJECT

    def test_a_wrong_cell_is_a_configuration_error(self, backend, monkeypatch):
        monkeypatch.setenv("SGE_ROOT", "/nonexistent")

        with pytest.raises(BadConfiguration, match="check SGE_ROOT"):
            list(backend.status())
