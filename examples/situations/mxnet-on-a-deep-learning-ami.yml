---
# Allreduce for MXNet on a host with three protobufs and an Open MPI. They go to the quarantine.
rankzero_components: [protobuf, horovod]
rankzero_frameworks: [mxnet]
rankzero_protobuf_version: "3.5.1"
rankzero_protobuf_prefix: /usr
rankzero_accelerator: cpu
