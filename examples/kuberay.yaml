# A RayCluster for KubeRay 1.6 or later. Build an image with this project installed, from the project's folder.
# Only the code is copied, so that no table or run ends up in a registry:
#
#   FROM rayproject/ray:2.61.0-py311
#   COPY --chown=ray pyproject.toml constraints.txt README.md foldsearch.py /tmp/foldsearch/
#   COPY --chown=ray search /tmp/foldsearch/search
#   COPY --chown=ray objectives /tmp/foldsearch/objectives
#   COPY --chown=ray spaces /tmp/foldsearch/spaces
#   RUN pip install -c /tmp/foldsearch/constraints.txt /tmp/foldsearch
#
# Put its name in `image` below. Then:
#
#   kubectl apply -f examples/kuberay.yaml
#   kubectl port-forward service/foldsearch-head-svc 8265      # keep it running
#   export RAY_AUTH_TOKEN=$(kubectl get secret foldsearch -o jsonpath='{.data.auth_token}' | base64 -d)
#   python -m search submit --jobs-url http://127.0.0.1:8265 DATA --target COL --time 30m
#
# The operator makes the token. The head's service has no outside address. See docs/clusters.md.

apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: foldsearch
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      num-cpus: "0"    # the head's CPUs are for the search's driver
      disable-usage-stats: "true"
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: head
            image: &image registry.example.com/foldsearch:latest
            resources:
              requests: &head {cpu: "4", memory: 16Gi}
              limits: *head
  workerGroupSpecs:
    - groupName: workers
      replicas: 1
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: *image
              resources:
                requests: &worker {cpu: "8", memory: 16Gi}
                limits: *worker
---
# Only the cluster's own pods and the operator may reach its ports. A port-forward is not affected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: foldsearch
spec:
  podSelector: &cluster
    matchLabels: {ray.io/cluster: foldsearch}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: *cluster
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/name: kuberay-operator}
