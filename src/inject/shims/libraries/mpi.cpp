// MPI's C functions, in any implementation: a handle fits a register whether it is a number or a
// pointer. A receive's size is that of its buffer.
#include "inject/shims/library_calls.hpp"

namespace warpglass {

static int64_t message_bytes(long count, long type, const void* function) {
  using TypeSize = int (*)(long, int*);
  static std::atomic<TypeSize> type_size = nullptr;
  if (type_size == nullptr) {
    type_size = reinterpret_cast<TypeSize>(find_function("PMPI_Type_size", function));
  }
  // An empty message may have no valid type, and asking for its size would abort the program.
  const auto elements = static_cast<int>(count);
  int size = 0;
  if (elements > 0 && (type_size == nullptr || type_size.load()(type, &size) != 0 || size < 0)) {
    return kNoValue;
  }
  return int64_t{elements} * size;
}

constexpr const char* kDomain = "mpi";
const Library kLibrary{kDomain, true, false, message_bytes};

TRACE(MPI_Init, "set-up")
TRACE(MPI_Init_thread, "set-up")
TRACE(MPI_Finalize, "set-up")
TRACE(MPI_Comm_dup, "set-up")
TRACE(MPI_Comm_split, "set-up")
TRACE(MPI_Comm_split_type, "set-up")

TRACE_MESSAGE(MPI_Send, "message", 1, 2)
TRACE_MESSAGE(MPI_Ssend, "message", 1, 2)
TRACE_MESSAGE(MPI_Bsend, "message", 1, 2)
TRACE_MESSAGE(MPI_Rsend, "message", 1, 2)
TRACE_MESSAGE(MPI_Isend, "message", 1, 2)
TRACE_MESSAGE(MPI_Issend, "message", 1, 2)
TRACE_MESSAGE(MPI_Recv, "message", 1, 2)
TRACE_MESSAGE(MPI_Irecv, "message", 1, 2)
TRACE_MESSAGE(MPI_Sendrecv, "message", 1, 2)
TRACE_MESSAGE(MPI_Sendrecv_replace, "message", 1, 2)
TRACE_MESSAGE(MPI_Put, "message", 1, 2)
TRACE_MESSAGE(MPI_Get, "message", 1, 2)
TRACE_MESSAGE(MPI_Accumulate, "message", 1, 2)
TRACE(MPI_Start, "message")
TRACE(MPI_Startall, "message")

TRACE(MPI_Wait, "wait")
TRACE(MPI_Waitall, "wait")
TRACE(MPI_Waitany, "wait")
TRACE(MPI_Waitsome, "wait")
TRACE(MPI_Probe, "wait")
TRACE(MPI_Mprobe, "wait")
TRACE_MESSAGE(MPI_Mrecv, "wait", 1, 2)
TRACE(MPI_Win_fence, "wait")
TRACE(MPI_Win_flush, "wait")

TRACE(MPI_Barrier, "collective")
TRACE(MPI_Ibarrier, "collective")
TRACE_MESSAGE(MPI_Bcast, "collective", 1, 2)
TRACE_MESSAGE(MPI_Ibcast, "collective", 1, 2)
TRACE_MESSAGE(MPI_Reduce, "collective", 2, 3)
TRACE_MESSAGE(MPI_Ireduce, "collective", 2, 3)
TRACE_MESSAGE(MPI_Allreduce, "collective", 2, 3)
TRACE_MESSAGE(MPI_Iallreduce, "collective", 2, 3)
TRACE_MESSAGE(MPI_Scan, "collective", 2, 3)
TRACE_MESSAGE(MPI_Exscan, "collective", 2, 3)
TRACE_MESSAGE(MPI_Reduce_scatter_block, "collective", 2, 3)
TRACE_MESSAGE(MPI_Allgather, "collective", 4, 5)
TRACE_MESSAGE(MPI_Iallgather, "collective", 4, 5)
TRACE_MESSAGE(MPI_Alltoall, "collective", 4, 5)
TRACE_MESSAGE(MPI_Ialltoall, "collective", 4, 5)
TRACE(MPI_Reduce_scatter, "collective")
TRACE(MPI_Gather, "collective")
TRACE(MPI_Gatherv, "collective")
TRACE(MPI_Scatter, "collective")
TRACE(MPI_Scatterv, "collective")
TRACE(MPI_Allgatherv, "collective")
TRACE(MPI_Alltoallv, "collective")
TRACE(MPI_Alltoallw, "collective")

}  // namespace warpglass
