# See docs/cluster.md. First make a token:  openssl rand -hex 32 > token
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: croupier
resources:
  - network.yaml
  - driver.yaml
  - executor.yaml
images:
  # Where you pushed the image that the Dockerfile builds.
  - name: croupier
    newName: croupier
    newTag: 0.1.0
secretGenerator:
  - name: croupier-token
    files: [token]
configMapGenerator:
  - name: croupier
    literals:
      - CROUPIER_DRIVER=driver:7077
      - CROUPIER_TOKEN_FILE=/run/croupier/token
      # Relies on the NetworkPolicy in network.yaml. Where that is not enforced, use TLS instead.
      - CROUPIER_TRUSTED_NETWORK=true
