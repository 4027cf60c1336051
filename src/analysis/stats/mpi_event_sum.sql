-- MPI calls
FROM call_summary(['mpi'])
