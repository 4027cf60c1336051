-- OpenGL calls
FROM call_summary(['opengl'])
