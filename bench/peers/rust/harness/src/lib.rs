//! What run.py asks of a peer, and how the peer answers. See README.md.
use std::time::Instant;

pub struct Job {
    pub workload: String,
    pub size: u32,
    pub ticks: u32,
    pub threads: u32,
    pub variant: String,
}

impl Job {
    pub fn from_arguments() -> Self {
        let arguments: Vec<String> = std::env::args().skip(1).collect();
        let [workload, size, ticks, threads, variant] =
            arguments.try_into().expect("usage: WORKLOAD SIZE TICKS THREADS VARIANT");
        let number = |text: String| text.parse().expect("a whole number");
        Self { workload, size: number(size), ticks: number(ticks), threads: number(threads), variant }
    }

    pub fn time_ticks(&self, mut tick: impl FnMut()) {
        let start = Instant::now();
        for _ in 0..self.ticks {
            tick();
        }
        report("seconds", start.elapsed().as_secs_f64());
    }
}

pub fn report(name: &str, value: f64) {
    println!("{name}={value}");
}
