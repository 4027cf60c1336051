-- What an imported file says of a kernel that carries out a collective.
CREATE TABLE stored.kernel_collectives (
  kernel_id BIGINT,
  operation VARCHAR,
  bytes BIGINT,              -- of the larger of its input and output
  communicator VARCHAR,
  communicator_size INTEGER
);
