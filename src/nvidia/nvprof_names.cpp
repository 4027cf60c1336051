#include "nvidia/nvprof_names.hpp"

#include <algorithm>

namespace warpglass {
namespace {

constexpr NvprofName kNames[] = {
    {"achieved_occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {"atomic_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum"},
    {"branch_efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct"},
    {"double_precision_fu_utilization",
     "smsp__inst_executed_pipe_fp64.avg.pct_of_peak_sustained_active"},
    {"dram_read_bytes", "dram__bytes_read.sum"},
    {"dram_read_throughput", "dram__bytes_read.sum.per_second"},
    {"dram_read_transactions", "dram__sectors_read.sum"},
    {"dram_utilization", "dram__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"dram_write_bytes", "dram__bytes_write.sum"},
    {"dram_write_throughput", "dram__bytes_write.sum.per_second"},
    {"dram_write_transactions", "dram__sectors_write.sum"},
    {"eligible_warps_per_cycle", "smsp__warps_eligible.sum.per_cycle_active"},
    {"flop_count_dp", "derived__flops_fp64"},
    {"flop_count_hp", "derived__flops_fp16"},
    {"flop_count_sp", "derived__flops_fp32"},
    {"gld_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"},
    {"gld_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second"},
    {"gld_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
    {"gld_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio"},
    {"global_hit_rate", "l1tex__t_sector_pipe_lsu_mem_global_op_ld_hit_rate.pct"},
    {"gst_efficiency", "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct"},
    {"gst_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second"},
    {"gst_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
    {"gst_transactions_per_request",
     "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_st.ratio"},
    {"inst_executed", "smsp__inst_executed.sum"},
    {"inst_fp_32", "smsp__sass_thread_inst_executed_op_fp32_pred_on.sum"},
    {"inst_fp_64", "smsp__sass_thread_inst_executed_op_fp64_pred_on.sum"},
    {"inst_integer", "smsp__sass_thread_inst_executed_op_integer_pred_on.sum"},
    {"inst_issued", "smsp__inst_issued.sum"},
    {"inst_per_warp", "smsp__average_inst_executed_per_warp.ratio"},
    {"ipc", "sm__inst_executed.avg.per_cycle_active"},
    {"issue_slot_utilization", "smsp__issue_active.avg.pct_of_peak_sustained_active"},
    {"l2_read_transactions", "lts__t_sectors_op_read.sum"},
    {"l2_tex_hit_rate", "lts__t_sector_hit_rate.pct"},
    {"l2_utilization", "lts__t_sectors.avg.pct_of_peak_sustained_elapsed"},
    {"l2_write_transactions", "lts__t_sectors_op_write.sum"},
    {"ldst_fu_utilization", "smsp__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active"},
    {"local_load_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"},
    {"local_store_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"},
    {"shared_efficiency", "smsp__sass_average_data_bytes_per_wavefront_mem_shared.pct"},
    {"shared_ld_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum"},
    {"shared_load_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum"},
    {"shared_st_bank_conflict", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"},
    {"shared_store_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum"},
    {"single_precision_fu_utilization",
     "smsp__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active"},
    {"sm_efficiency", "smsp__cycles_active.avg.pct_of_peak_sustained_elapsed"},
    {"special_fu_utilization", "smsp__inst_executed_pipe_xu.avg.pct_of_peak_sustained_active"},
    {"stall_exec_dependency", "smsp__warp_issue_stalled_wait_per_warp_active.pct"},
    {"stall_inst_fetch", "smsp__warp_issue_stalled_no_instruction_per_warp_active.pct"},
    {"stall_memory_dependency", "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct"},
    {"stall_memory_throttle", "smsp__warp_issue_stalled_lg_throttle_per_warp_active.pct"},
    {"stall_not_selected", "smsp__warp_issue_stalled_not_selected_per_warp_active.pct"},
    {"stall_pipe_busy", "smsp__warp_issue_stalled_math_pipe_throttle_per_warp_active.pct"},
    {"stall_sync", "smsp__warp_issue_stalled_barrier_per_warp_active.pct"},
    {"stall_texture", "smsp__warp_issue_stalled_tex_throttle_per_warp_active.pct"},
    {"tensor_precision_fu_utilization",
     "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active"},
    {"tex_cache_hit_rate", "l1tex__t_sector_hit_rate.pct"},
    {"warp_execution_efficiency", "smsp__thread_inst_executed_per_inst_executed.pct"},
    {"warp_nonpred_execution_efficiency",
     "smsp__thread_inst_executed_pred_on_per_inst_executed.pct"},
};

}  // namespace

std::span<const NvprofName> nvprof_names() { return kNames; }

std::string_view current_metric_name(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name, &NvprofName::old_name);
  return found != std::end(kNames) ? found->metric : name;
}

}  // namespace warpglass
