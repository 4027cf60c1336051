// The calls of OpenGL, GLX and EGL that draw, move data, compile or wait.
#include "inject/shims/library_calls.hpp"

namespace warpglass {

constexpr const char* kDomain = "opengl";
const Library kLibrary{kDomain, false, false};

FOLLOW_LOOKUP(glXGetProcAddress, 0)
FOLLOW_LOOKUP(glXGetProcAddressARB, 0)
FOLLOW_LOOKUP(eglGetProcAddress, 0)

TRACE(glXSwapBuffers, "present")
TRACE(eglSwapBuffers, "present")
TRACE(eglSwapBuffersWithDamageKHR, "present")
TRACE(eglSwapBuffersWithDamageEXT, "present")

TRACE(glXMakeCurrent, "set-up")
TRACE(glXMakeContextCurrent, "set-up")
TRACE(eglMakeCurrent, "set-up")
TRACE(eglCreateContext, "set-up")
TRACE(glCompileShader, "set-up")
TRACE(glLinkProgram, "set-up")

TRACE(glClear, "draw")
TRACE(glCallList, "draw")
TRACE(glDrawArrays, "draw")
TRACE(glDrawElements, "draw")
TRACE(glDrawRangeElements, "draw")
TRACE(glDrawArraysInstanced, "draw")
TRACE(glDrawElementsInstanced, "draw")
TRACE(glDrawElementsBaseVertex, "draw")
TRACE(glDrawElementsInstancedBaseVertex, "draw")
TRACE(glDrawArraysIndirect, "draw")
TRACE(glDrawElementsIndirect, "draw")
TRACE(glMultiDrawArrays, "draw")
TRACE(glMultiDrawElements, "draw")
TRACE(glMultiDrawArraysIndirect, "draw")
TRACE(glMultiDrawElementsIndirect, "draw")
TRACE(glDispatchCompute, "draw")
TRACE(glDispatchComputeIndirect, "draw")
TRACE(glBlitFramebuffer, "draw")
TRACE(glGenerateMipmap, "draw")

TRACE(glBufferData, "transfer")
TRACE(glBufferSubData, "transfer")
TRACE(glBufferStorage, "transfer")
TRACE(glGetBufferSubData, "transfer")
TRACE(glCopyBufferSubData, "transfer")
TRACE(glNamedBufferData, "transfer")
TRACE(glNamedBufferSubData, "transfer")
TRACE(glMapBuffer, "transfer")
TRACE(glMapBufferRange, "transfer")
TRACE(glUnmapBuffer, "transfer")
TRACE(glTexImage2D, "transfer")
TRACE(glTexImage3D, "transfer")
TRACE(glTexSubImage2D, "transfer")
TRACE(glTexSubImage3D, "transfer")
TRACE(glTextureSubImage2D, "transfer")
TRACE(glCompressedTexImage2D, "transfer")
TRACE(glGetTexImage, "transfer")
TRACE(glReadPixels, "transfer")

TRACE(glFlush, "wait")
TRACE(glFinish, "wait")
TRACE(glFenceSync, "wait")
TRACE(glWaitSync, "wait")
TRACE(glClientWaitSync, "wait")
TRACE(eglClientWaitSync, "wait")

}  // namespace warpglass
