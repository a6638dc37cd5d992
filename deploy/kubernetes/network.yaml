apiVersion: v1
kind: Namespace
metadata:
  name: croupier
---
apiVersion: v1
kind: Service
metadata:
  name: driver
spec:
  # With no proxy in between, the driver sees each executor's own address, and passes that to its peers.
  clusterIP: None
  selector: { app: croupier, role: driver }
  ports:
    - { name: grpc, port: 7077 }
    - { name: ui, port: 4040 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: croupier
spec:
  podSelector:
    matchLabels: { app: croupier }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: croupier }
