# A Ray cluster on AWS for Ray's cluster launcher: a head, and up to 8 workers that come and go with the search.
# From this folder:
#
#   pip install boto3
#   ray up cluster.yaml
#   ray dashboard cluster.yaml          # keep it running: a tunnel to the Jobs API
#   python -m search submit --jobs-url http://127.0.0.1:8265 DATA --target COL --time 30m
#   ray down cluster.yaml               # the head costs money until you do
#
# `ray up` makes a token in ~/.ray/auth_token, if you have none, and copies it to the nodes. Its security group opens
# SSH to the internet and nothing else. The dashboard listens on the head's loopback only.
#
# The launcher gives the head a role with full access to EC2 and S3, and whoever can submit a job can use it. To narrow
# it, name a role of your own under `node_config`, as `IamInstanceProfile: {Arn: ...}`. See docs/clusters.md.

cluster_name: foldsearch
max_workers: 8
idle_timeout_minutes: 2
upscaling_speed: 4

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth_mode: token

# The launcher's default machine image has Docker, but a system too old for the model libraries.
docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: foldsearch

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # Of its 4 CPUs, 2 are left to the search's driver and to Ray.
    resources: {CPU: 2}
    node_config:
      InstanceType: m5.xlarge
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 256, VolumeType: gp3, Encrypted: true}
  worker:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      InstanceType: c5.4xlarge
      BlockDeviceMappings: *disk
      # A reclaimed node costs only the fits that it was running.
      InstanceMarketOptions: {MarketType: spot}

# Only the project goes up: not your tables or runs.
file_mounts:
  ~/foldsearch/pyproject.toml: ./pyproject.toml
  ~/foldsearch/constraints.txt: ./constraints.txt
  ~/foldsearch/README.md: ./README.md
  ~/foldsearch/foldsearch.py: ./foldsearch.py
  ~/foldsearch/search: ./search
  ~/foldsearch/objectives: ./objectives
  ~/foldsearch/spaces: ./spaces
rsync_exclude: ["**/__pycache__"]

setup_commands:
  # From a copy, since pip writes beside the source.
  - rm -rf /tmp/project && cp -r ~/foldsearch /tmp/project && pip install -c /tmp/project/constraints.txt /tmp/project
head_setup_commands:
  - pip install boto3
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
