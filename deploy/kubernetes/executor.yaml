apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
spec:
  replicas: 2
  selector:
    matchLabels: { app: croupier, role: executor }
  template:
    metadata:
      labels: { app: croupier, role: executor }
    spec:
      # Longer than --drain-seconds.
      terminationGracePeriodSeconds: 130
      # The pod's own first process then reaps whatever a killed worker leaves.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: executor
          image: croupier
          args: [executor, --drain-seconds, "120"]
          ports:
            - { name: blocks, containerPort: 7077 }
          envFrom:
            - configMapRef: { name: croupier }
          resources:
            # An executor takes a slot for each CPU of the limit, and 512m for each slot.
            requests: { cpu: "2", memory: 1280Mi }
            limits: { cpu: "2", memory: 1280Mi }
          startupProbe:
            exec: { command: [croupier, health] }
            periodSeconds: 2
            timeoutSeconds: 15
            failureThreshold: 30
          livenessProbe:
            exec: { command: [croupier, health] }
            periodSeconds: 20
            timeoutSeconds: 15
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: token, mountPath: /run/croupier, readOnly: true }
            - { name: scratch, mountPath: /scratch }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: token
          secret: { secretName: croupier-token, defaultMode: 288 } # 0440
        - { name: scratch, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
