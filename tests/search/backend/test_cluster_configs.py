"""The cluster files, checked without any cloud, SSH host or Kubernetes."""

import re
import tomllib
from pathlib import Path

import pytest
import ray
import yaml
from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr
from ray.autoscaler._private.util import prepare_config, validate_config

ROOT = Path(__file__).parents[3]
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Ray's own


@pytest.fixture(params=["cluster.yaml", "examples/cluster-ssh.yaml"])
def config(request):
    return yaml.safe_load((ROOT / request.param).read_text())


def start_options(config, kind):
    """As `ray start` itself parses them."""
    from ray.scripts.scripts import start

    words = config[f"{kind}_start_ray_commands"][-1].partition("ray start")[2].split()
    return start.make_context("start", words).params


def test_the_launcher_accepts_it(config):
    validate_config(prepare_config(config))
    assert config["auth"]["ssh_user"]  # Ray's schema lets this be missing
    assert ray.__version__ in config.get("docker", {}).get("image", ray.__version__)


def test_it_needs_a_token_and_opens_no_port(config):
    assert config["auth_mode"] == "token"
    assert start_options(config, "head")["dashboard_host"] == "127.0.0.1"
    assert start_options(config, "worker")["address"] == "$RAY_HEAD_IP:6379"
    assert "security_group" not in config["provider"]


def needed_to_build():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    setuptools = project["tool"]["setuptools"]
    needed = {"pyproject.toml", project["project"]["readme"], *(f"{name}.py" for name in setuptools["py-modules"])}
    return needed | {"constraints.txt", *(pattern.rstrip("*") for pattern in setuptools["packages"]["find"]["include"])}


def test_it_sends_what_the_build_needs_and_pins_the_rest(config):
    assert config["file_mounts"] == {f"~/foldsearch/{name}": f"./{name}" for name in needed_to_build()}
    assert re.search(r"pip install -c (\S+)/constraints.txt \1$", config["setup_commands"][-1])


def test_the_kuberay_image_gets_what_the_build_needs_and_no_more():
    copied = re.findall(r"COPY --chown=ray (.+) \S+\n", (ROOT / "examples/kuberay.yaml").read_text())
    assert set(" ".join(copied).split()) == needed_to_build()


def test_rays_autoscaler_accepts_the_kuberay_cluster():
    cluster, policy = yaml.safe_load_all((ROOT / "examples/kuberay.yaml").read_text())
    cluster["metadata"]["namespace"] = "default"
    derived = _derive_autoscaling_config_from_ray_cr(cluster)  # it validates what it derives
    assert derived["available_node_types"]["workers"]["resources"]["CPU"] == 8
    assert cluster["spec"]["rayVersion"] == ray.__version__
    assert cluster["spec"]["authOptions"]["mode"] == "token"
    assert policy["spec"]["podSelector"]["matchLabels"] == {"ray.io/cluster": cluster["metadata"]["name"]}
