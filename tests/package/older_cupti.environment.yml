# Users bring their own counter libraries, which may be older than the headers that we compile with.
channels: [conda-forge]
dependencies:
  - cuda-cupti-dev=12.8
