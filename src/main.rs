/// Planning and keying make many small values, which this frees faster than the system's does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Without this variable, candle parses /proc/cpuinfo for every product of matrices, and then
    // uses cores that belong to other tasks. respline's own pools state their sizes. SAFETY: no
    // other thread exists yet.
    #[allow(unsafe_code)]
    unsafe {
        std::env::set_var("RAYON_NUM_THREADS", "1");
    }
    respline::main()
}
