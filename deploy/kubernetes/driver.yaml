apiVersion: apps/v1
kind: Deployment
metadata:
  name: driver
spec:
  # Two drivers would be two clusters.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: croupier, role: driver }
  template:
    metadata:
      labels: { app: croupier, role: driver }
    spec:
      terminationGracePeriodSeconds: 15
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: driver
          image: croupier
          args: [driver]
          env:
            - { name: CROUPIER_UI, value: "0.0.0.0:4040" }
          ports:
            - { name: grpc, containerPort: 7077 }
            - { name: ui, containerPort: 4040 }
          envFrom:
            - configMapRef: { name: croupier }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 1Gi }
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
