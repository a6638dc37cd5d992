version: v2
inputs:
  - directory: proto
plugins:
  - local: protoc-gen-ts_proto
    out: proto/generated
    opt:
      - outputServices=grpc-js
      - esModuleInterop=true
      - importSuffix=.js
      - oneof=unions-value
      - outputJsonMethods=false
      - outputPartialMethods=false
      - unrecognizedEnum=false
      - removeEnumPrefix=true
