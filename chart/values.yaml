# docs/running/kubernetes.md says how to install the chart.

image:
  registry: "" # as given to scripts/push-images
  tag: "" # as it printed
  pullSecrets: [] # the names of Secrets

# Empty for all. Shell and Python are always there.
languages: []

# The server's settings, as in docs/reference/settings.md. Totals, such as the pool's size, are for each node.
settings:
  CTXBOX_POOL_SIZE: 64 # a kubelet usually takes 110 pods

# The nodes that get a server, and so sandboxes. Give ctxbox nodes of its own.
nodeSelector: {kubernetes.io/os: linux}
tolerations: []

# Lets a new server take the place of a sandbox on a node that is full.
priorityClassName: ""

# The request also stands for the scripts that run beside the server, since their own pods request next to nothing.
resources:
  requests: {cpu: 500m, memory: 1Gi}

# A folder on each node, for mirrors. Each release uses a subfolder of its own.
stateDir: /var/lib/ctxbox

sandbox:
  # A RuntimeClass for sandboxes, such as one for crun. gVisor is untested here, and needs --host-uds=open.
  runtimeClass: ""
  # True if that class makes no network interface. Each pod then starts without the container that deletes it.
  runtimeClassHasNoNetwork: false

# A cloud's load balancer must end TLS. Add its name to settings.CTXBOX_ALLOWED_HOSTS.
service:
  type: ClusterIP
  annotations: {}

# How long a server that is told to go still takes requests. A cloud's load balancer may need 30 or more to notice.
shutdownNoticeSeconds: 5

# An nginx controller needs annotations for its body size, buffering and timeouts. An AWS load balancer needs
# alb.ingress.kubernetes.io/healthcheck-path: /healthz.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

# For the Gateway API, in place of an Ingress.
httpRoute:
  enabled: false
  host: ""
  parentRefs: [] # as in an HTTPRoute, such as [{name: public, namespace: gateways}]

# Whose X-Forwarded-For and X-Forwarded-Proto are believed: the Ingress controller's addresses.
trustedProxies: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, "fc00::/7"]

postgres:
  # A Secret whose key `url` is postgresql://user:password@host/name.
  existingSecret: ""
  # One pod with one volume and no backups, for trying ctxbox out.
  bundled:
    enabled: false
    image: postgres:17
    storageClass: ""
    size: 10Gi
    nodeSelector: {}

# A Secret to mount at /secrets/extra, for a CA that a setting or the database's URL names.
extraSecret: ""

peers:
  # A Secret with a self-signed tls.crt and its tls.key, by which servers know each other. Empty has Helm make one.
  # That lasts ten years. With `helm template`, give your own, and your own Postgres: it would make new secrets each time.
  existingSecret: ""
