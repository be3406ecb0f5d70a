//! Which backend runs, with io_uring allowed and denied.

use std::thread;

use super::*;

/// Makes `io_uring_setup` fail as in a container, for this thread and those that it starts.
#[expect(unsafe_code, reason = "seccomp has no safe interface")]
fn deny_io_uring() {
    let step =
        |code: u32, skip_if_false, k| libc::sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, libc::SYS_io_uring_setup as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    nix::sys::prctl::set_no_new_privs().unwrap();
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: the program and its steps outlive the call, which copies them.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) }, 0);
}

#[test]
fn auto_takes_the_best_backend_that_works() {
    let _shared = WORKERS.read().unwrap_or_else(PoisonError::into_inner);
    let best = setups().pop().unwrap();
    let auto = Config { backend: Backend::Auto, ..best.clone() };
    assert_eq!(Service::start(&auto).mediator.backend(), best.backend);

    let confined = thread::spawn(move || {
        deny_io_uring();
        let mut service = Service::start(&auto);
        assert_eq!(service.mediator.backend(), Backend::Mmsg);
        service.join(1, [service.address(); 2]);

        let path = service.path.with_extension("second");
        let error = Mediator::start(&Config { backend: Backend::IoUring, ..auto }, &GRANT_KEY.into(), &path)
            .unwrap_err()
            .to_string();
        assert!(error.contains("not permitted") && error.contains("auto or mmsg"), "{error}");
        assert!(!path.exists());
    });
    confined.join().unwrap();
}
