# Your own Linux machines as a Ray cluster. Each needs rsync, your SSH key, and Python 3.11 with venv. Ray refuses a
# node whose Python differs from the head's even in the patch version, such as 3.11.7 beside 3.11.9.
# Put in your addresses, user and key. Then, from the project's folder:
#
#   ray up examples/cluster-ssh.yaml
#   ray dashboard examples/cluster-ssh.yaml     # keep it running: a tunnel to the Jobs API
#   python -m search submit --jobs-url http://127.0.0.1:8265 DATA --target COL --time 30m
#
# `ray up` copies your token to the machines, and the dashboard listens on the head's loopback only. Ray's other ports
# listen on every interface and are not encrypted: let only these machines reach each other's, and open only SSH to
# the rest of the world. See docs/clusters.md.

cluster_name: foldsearch
min_workers: 2
max_workers: 2

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth_mode: token

auth:
  ssh_user: me
  ssh_private_key: ~/.ssh/id_ed25519    # the launcher copies it to the head, which starts the workers

file_mounts:
  ~/foldsearch/pyproject.toml: ./pyproject.toml
  ~/foldsearch/constraints.txt: ./constraints.txt
  ~/foldsearch/README.md: ./README.md
  ~/foldsearch/foldsearch.py: ./foldsearch.py
  ~/foldsearch/search: ./search
  ~/foldsearch/objectives: ./objectives
  ~/foldsearch/spaces: ./spaces
rsync_exclude: ["**/__pycache__"]

# Each command runs in a new shell, which reads ~/.bashrc.
setup_commands:
  - test -d ~/foldsearch/venv || python3.11 -m venv ~/foldsearch/venv
  - grep -q foldsearch/venv ~/.bashrc || echo 'source ~/foldsearch/venv/bin/activate' >> ~/.bashrc
  - pip install -c ~/foldsearch/constraints.txt ~/foldsearch

head_start_ray_commands:
  - ray stop
  # Ray's default autoscaler (v2) counts the head as one of the workers here, and so leaves a machine unused.
  - >-
    RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
