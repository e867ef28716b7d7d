//! Makes the two calls to Windows that the standard library has no stable function for.
#![expect(unsafe_code, reason = "they are calls to the system")]

use std::io;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{
    BELOW_NORMAL_PRIORITY_CLASS, GetCurrentProcess, SetPriorityClass,
};

/// On Windows a child holds every pipe of its parent, even if it is given others.
pub(super) fn keep_pipes_from_children() {
    for pipe in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: The call touches no memory of ours, and only fails for a handle that is not open.
        unsafe { SetHandleInformation(pipe, HANDLE_FLAG_INHERIT, 0) };
    }
}

pub(super) fn lower_priority() {
    // SAFETY: The handle of the current process is always valid.
    unsafe { SetPriorityClass(GetCurrentProcess(), BELOW_NORMAL_PRIORITY_CLASS) };
}
