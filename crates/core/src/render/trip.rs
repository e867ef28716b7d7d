//! What is said when work moves to another agent.
