---
argument_specs:
  main:
    short_description: Builds protobuf with -fPIC
    description:
      - Shared and static libraries and protoc, from one compilation of checksummed source.
      - Used alone, it keeps the components that are active, as they were set up, and purges nothing.
    options:
      rankzero_protobuf_version:
        type: raw
        description: A version of the 3.20 or 3.21 series.
        default: 3.21.12
      rankzero_protobuf_sha256:
        type: raw
        description: The source archive's checksum, for a version that the collection does not know.
