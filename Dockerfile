ARG NODE_VERSION=20

FROM node:${NODE_VERSION}-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.mjs && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:${NODE_VERSION}-bookworm-slim
WORKDIR /opt/croupier
COPY --from=build /src/package.json /src/LICENSE ./
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/proto/*.proto proto/
COPY --from=build /src/dist dist
# Volumes take their mode from these folders, and the containers may run as any user.
RUN ln -s /opt/croupier/dist/cli.js /usr/local/bin/croupier && mkdir -p -m 1777 /scratch /run/croupier /work

ENV CROUPIER_LISTEN=:7077 CROUPIER_SCRATCH=/scratch
# The base image's "node" user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /work
EXPOSE 7077 4040
HEALTHCHECK --interval=10s --timeout=15s --start-period=30s CMD ["croupier", "health"]
# No shell stands between a signal and the command: SIGTERM drains an executor.
ENTRYPOINT ["croupier"]
CMD ["--help"]
