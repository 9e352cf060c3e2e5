from pathlib import Path

import pytest
import yaml

from plugins.module_utils._base.errors import Refusal
from plugins.plugin_utils._settings import explicit, resolution
from plugins.plugin_utils._settings.variables import VARIABLES

ROLES = Path(__file__).parents[3] / "roles"


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("mpi", "MPICH", "mpich"),
        ("mpi", " mpich\r", "mpich"),
        ("components", "protobuf,horovod", ["horovod", "protobuf"]),
        ("components", "protobuf horovod", ["horovod", "protobuf"]),
        ("components", "['Horovod', pytorch-mpi]", ["horovod", "pytorch_mpi"]),
        ("components", ["horovod", "horovod"], ["horovod"]),
        ("components", "[]", []),
        ("components", "", []),
        ("prefix", "/opt/stack/", "/opt/stack"),
        ("prefix", "//opt//stack", "/opt/stack"),
        ("pytorch_version", 2.13, "2.13"),
        ("protobuf_version", "v3.21.12", "3.21.12"),
        ("protobuf_sha256", "sha256:" + "AB" * 32, "ab" * 32),
        ("purge_dependents", "Yes", True),
        ("purge_dependents", "false", False),
        ("purge_keep", "/opt/my mpi, mosh", ["/opt/my mpi", "mosh"]),
        ("slots", "4", 4),
        ("mpi", "HPC-X", "hpcx"),
        ("mpi_prefix", "/opt/amazon/openmpi/", "/opt/amazon/openmpi"),
        ("mpich_device", "CH4:OFI", "ch4:ofi"),
        ("mpich_configure", ["--enable-g", "CFLAGS=-O2 -g"], "--enable-g 'CFLAGS=-O2 -g'"),
        ("hpcx_openmpi", 5, "5"),
        ("hpcx_source", "file:///srv/hpcx.tbz", "/srv/hpcx.tbz"),
        ("port_range", "50000-50200", [50000, 50200]),
        ("port_range", "50000:50200", [50000, 50200]),
        ("port_range", [50000, 50200], [50000, 50200]),
        ("port_range", "[50000, 50200]", [50000, 50200]),
        ("gpu_architectures", "8.0;9.0a+PTX", ["8.0", "9.0"]),
        ("gpu_architectures", [8.0, 100, "sm_120"], ["10.0", "12.0", "8.0"]),
        ("build_modules", "gcc/13, cuda/12.4", ["gcc/13", "cuda/12.4"]),
        ("memlock", "Unlimited", "unlimited"),
        ("slurm_gpus", 4, "4"),
        ("slurm_options", "--qos=debug -C 'a&b'", ["--qos=debug", "-C", "a&b"]),
        ("mirror", "http://127.0.0.1/sources/", "http://127.0.0.1/sources"),
        ("mirror", "/srv/sources", "file:///srv/sources"),
    ],
)
def test_values_as_people_type_them(name, typed, meant):
    assert explicit.read({f"rankzero_{name}": typed}) == {name: meant}


@pytest.mark.parametrize(
    ("name", "typed", "hint"),
    [
        ("mpi", "intel", "Use mpich"),
        ("pytorch_mpi_method", "sources", "Did you mean source"),
        ("pytorch_source", "git+https://example.org/pytorch@--upload-pack=x", "no git address"),
        ("pytorch_build_variables", "USE_GLOO", "USE_GLOO=0"),
        ("conda_env", "base", "other than base"),
        ("port_range", "50200-50000", "runs upwards"),
        ("port_range", 50000, "one number"),
        ("port_range", "20-30", "between 1024"),
        ("gpu_architectures", "A100", "compute capability"),
        ("mpi_prefix", "/opt/$(id)", "absolute path"),
        ("mpich_configure", "CFLAGS='-O2", "closing quotation"),
        ("build_modules", "gcc;id", "a module's name"),
        ("memlock", "8G", "number of KiB"),
        ("mpi", ["mpich"], "one word"),
        ("components", "horovd", "Did you mean horovod"),
        ("components", "[horovod,", "no spaces"),
        ("conflicts", "", "Use purge or shadow or report"),
        ("pytorch_version", "2.13.0; rm -rf /", "numbers with dots"),
        ("prefix", "/usr", "folder of its own"),
        ("prefix", "/opt/x/../../etc/y", "folder of its own"),
        ("prefix", "/opt/my stack", "absolute path"),
        ("prefix", "stack", "absolute path"),
        ("user", "-oProxyCommand=x", "a user's name"),
        ("slots", 0, "above 0"),
        ("purge_dependents", "maybe", "true or false"),
    ],
)
def test_values_that_are_refused(name, typed, hint):
    with pytest.raises(Refusal, match=f"rankzero_{name} cannot be") as refusal:
        explicit.read({f"rankzero_{name}": typed})
    assert hint in str(refusal.value)


@pytest.mark.parametrize("path", ["/", "/usr", "", "relative"])
def test_a_path_that_may_never_be_purged(path):
    with pytest.raises(Refusal):
        explicit.read({"rankzero_purge_paths": [path]})


def test_an_empty_string_is_no_list_of_paths():
    with pytest.raises(Refusal):
        explicit.read({"rankzero_purge_paths": ""})


def test_a_misspelt_variable_is_refused_and_a_foreign_one_draws_a_warning():
    with pytest.raises(Refusal, match="Did you mean rankzero_purge_keep"):
        explicit.unknown(["rankzero_purge_kep"])
    assert explicit.unknown(["rankzero_prefix", "rankzero_quarantine_empty"]) == []
    assert "has no effect" in explicit.unknown(["rankzero_my_own_note"])[0]


def test_the_argument_specs_document_every_variable_with_its_default():
    specs = [
        yaml.safe_load(file.read_text())["argument_specs"]["main"] for file in ROLES.glob("*/meta/argument_specs.yml")
    ]
    documented = {name: option for spec in specs for name, option in spec.get("options", {}).items()}
    defaults = {f"rankzero_{name}": documented[f"rankzero_{name}"].get("default") for name in VARIABLES}
    assert resolution.for_site(explicit.read(defaults)) == resolution.for_site({})
    assert explicit.unknown(documented) == []
