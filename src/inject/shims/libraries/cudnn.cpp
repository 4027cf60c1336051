// cuDNN 8 and 9.
#include "inject/shims/library_calls.hpp"

namespace warpglass {

constexpr const char* kDomain = "cudnn";
const Library kLibrary{kDomain, true, true};

TRACE(cudnnCreate, "set-up")
TRACE(cudnnDestroy, "set-up")
TRACE(cudnnBackendFinalize, "set-up")
TRACE(cudnnFindConvolutionForwardAlgorithm, "set-up")
TRACE(cudnnFindConvolutionForwardAlgorithmEx, "set-up")
TRACE(cudnnFindConvolutionBackwardDataAlgorithm, "set-up")
TRACE(cudnnFindConvolutionBackwardDataAlgorithmEx, "set-up")
TRACE(cudnnFindConvolutionBackwardFilterAlgorithm, "set-up")
TRACE(cudnnFindConvolutionBackwardFilterAlgorithmEx, "set-up")
TRACE(cudnnSetDropoutDescriptor, "set-up")

TRACE(cudnnBackendExecute, "compute")
TRACE(cudnnConvolutionForward, "compute")
TRACE(cudnnConvolutionBackwardData, "compute")
TRACE(cudnnConvolutionBackwardFilter, "compute")
TRACE(cudnnConvolutionBackwardBias, "compute")
TRACE(cudnnConvolutionBiasActivationForward, "compute")
TRACE(cudnnBatchNormalizationForwardTraining, "compute")
TRACE(cudnnBatchNormalizationForwardTrainingEx, "compute")
TRACE(cudnnBatchNormalizationForwardInference, "compute")
TRACE(cudnnBatchNormalizationBackward, "compute")
TRACE(cudnnBatchNormalizationBackwardEx, "compute")
TRACE(cudnnActivationForward, "compute")
TRACE(cudnnActivationBackward, "compute")
TRACE(cudnnPoolingForward, "compute")
TRACE(cudnnPoolingBackward, "compute")
TRACE(cudnnSoftmaxForward, "compute")
TRACE(cudnnSoftmaxBackward, "compute")
TRACE(cudnnDropoutForward, "compute")
TRACE(cudnnDropoutBackward, "compute")
TRACE(cudnnLRNCrossChannelForward, "compute")
TRACE(cudnnLRNCrossChannelBackward, "compute")
TRACE(cudnnRNNForward, "compute")
TRACE(cudnnRNNBackwardData_v8, "compute")
TRACE(cudnnRNNBackwardWeights_v8, "compute")
TRACE(cudnnMultiHeadAttnForward, "compute")
TRACE(cudnnCTCLoss, "compute")
TRACE(cudnnCTCLoss_v8, "compute")
TRACE(cudnnAddTensor, "compute")
TRACE(cudnnOpTensor, "compute")
TRACE(cudnnReduceTensor, "compute")
TRACE(cudnnScaleTensor, "compute")
TRACE(cudnnSetTensor, "compute")
TRACE(cudnnTransformTensor, "compute")
TRACE(cudnnSpatialTfSamplerForward, "compute")
TRACE(cudnnSpatialTfSamplerBackward, "compute")

}  // namespace warpglass
