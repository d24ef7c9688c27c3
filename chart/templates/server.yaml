{{- $state := include "ctxbox.state" . }}
{{- $service := printf "%s.%s" .Release.Name .Release.Namespace }}
{{- $hosts := list "$(CTXBOX_CLUSTER_POD_ADDRESS)" .Release.Name $service (printf "%s.svc" $service) (printf "%s.svc.cluster.local" $service) }}
{{- $hosts = concat $hosts (list .Values.ingress.host .Values.httpRoute.host .Values.settings.CTXBOX_ALLOWED_HOSTS) | compact }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "ctxbox.serverLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "ctxbox.serverLabels" . | nindent 6 }}
  # A node's new server is ready before its old one is told to go, and takes over its mirrors.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  template:
    metadata:
      labels: {{- include "ctxbox.serverLabels" . | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: server
    spec:
      serviceAccountName: {{ .Release.Name }}
      automountServiceAccountToken: false # or the proxy would get it too
      enableServiceLinks: false # they would set CTXBOX_PORT
      terminationGracePeriodSeconds: {{ add 660 .Values.shutdownNoticeSeconds }} # longer than any call
      {{- include "ctxbox.pullSecrets" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      tolerations: {{ toJson .Values.tolerations }}
      initContainers:
        # The sandboxes' one way out. As a sidecar it outlasts the calls that the server is finishing.
        - name: proxy
          restartPolicy: Always
          image: {{ include "ctxbox.image" (list . "proxy") }}
          command: [bash, -c, "trap 'exit 0' TERM; until [ -e /config/start ]; do sleep 0.5; done; source /config/start"]
          env:
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
          securityContext:
            runAsUser: 65534
            runAsGroup: 65534
            {{- include "ctxbox.lockedDown" . | nindent 12 }}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: state, mountPath: /sockets, subPathExpr: proxies/$(POD_UID)/inbox}
            - {name: state, mountPath: /config, subPathExpr: proxies/$(POD_UID)/config, readOnly: true}
            - {name: proxy-tmp, mountPath: /tmp}
      containers:
        - name: server
          image: {{ include "ctxbox.image" (list . "server") }}
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: http, containerPort: 8765}
            - {name: peers, containerPort: 8766}
          env:
            - {name: CTXBOX_CLUSTER_RELEASE, value: {{ quote .Release.Name }}}
            - {name: CTXBOX_CLUSTER_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: CTXBOX_CLUSTER_NODE_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            - {name: CTXBOX_CLUSTER_POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: CTXBOX_CLUSTER_POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: CTXBOX_CLUSTER_POD_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: CTXBOX_CLUSTER_REGISTRY, value: {{ quote .Values.image.registry }}}
            - {name: CTXBOX_CLUSTER_LANGUAGES, value: {{ toJson .Values.languages | quote }}}
            - {name: CTXBOX_CLUSTER_PULL_SECRETS, value: {{ toJson .Values.image.pullSecrets | quote }}}
            - {name: CTXBOX_CLUSTER_RUNTIME_HAS_NO_NETWORK, value: {{ quote .Values.sandbox.runtimeClassHasNoNetwork }}}
            - {name: CTXBOX_CLUSTER_NOTICE_SECONDS, value: {{ quote .Values.shutdownNoticeSeconds }}}
            - {name: CTXBOX_RUNTIME, value: {{ quote .Values.sandbox.runtimeClass }}}
            - {name: CTXBOX_STATE_DIR, value: {{ quote $state }}}
            - {name: CTXBOX_ALLOWED_HOSTS, value: {{ join "," $hosts | quote }}}
            - {name: FORWARDED_ALLOW_IPS, value: {{ join "," .Values.trustedProxies | quote }}}
            {{- include "ctxbox.settings" . | nindent 12 }}
          # Root only because the kubelet makes the state folder for root.
          securityContext: {{- include "ctxbox.lockedDown" . | nindent 12 }}
          resources: {{ toJson .Values.resources }}
          # It listens once it has pulled and tried each language's image.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 1800
          # Waiting sandboxes, hooks and handles go on working while the Kubernetes API is away.
          readinessProbe:
            httpGet: {path: "/readyz?only=postgres", port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts:
            - {name: state, mountPath: {{ quote $state }}}
            - {name: tmp, mountPath: /tmp}
            - {name: peers, mountPath: /secrets/peers, readOnly: true}
            - {name: extra, mountPath: /secrets/extra, readOnly: true}
            - {name: account, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - {name: state, hostPath: {path: {{ quote $state }}, type: DirectoryOrCreate}}
        - {name: tmp, emptyDir: {medium: Memory}}
        - {name: proxy-tmp, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
        - {name: peers, secret: {secretName: {{ include "ctxbox.peersSecret" . | quote }}}}
        - {{ include "ctxbox.extraVolume" . }}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
