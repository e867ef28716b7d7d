//! Gemini CLI and OpenCode, whose sessions are read with nothing installed in them.
