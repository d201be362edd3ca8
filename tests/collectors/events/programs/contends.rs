// One thread waits for a mutex that another holds, while a third idles on a condition for longer.
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};
use std::{fs, thread, time::Duration};

static LEDGER: Mutex<u64> = Mutex::new(0);
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

fn sleepers() -> usize {
    let calls = fs::read_dir("/proc/self/task").unwrap().map(|task| fs::read_to_string(task.unwrap().path().join("syscall")));
    calls.flatten().filter(|call| call.starts_with("202 ") || call.starts_with("98 ")).count()
}

#[inline(never)]
fn idle(is_over: &Mutex<bool>, news: &Condvar) {
    let guard = is_over.lock().unwrap();
    HAS_BEGUN.store(true, SeqCst);
    drop(news.wait_while(guard, |is_over| !*is_over));
}

#[inline(never)]
fn pay() {
    *LEDGER.lock().unwrap() += 1;
}

#[inline(never)]
fn audit() -> thread::JoinHandle<()> {
    let mut total = LEDGER.lock().unwrap();
    let payer = thread::spawn(pay);
    while sleepers() < 2 {
        thread::sleep(Duration::from_millis(1));
    }
    thread::sleep(Duration::from_millis(40));
    *total += 1;
    payer
}

fn main() {
    let (is_over, news) = (Mutex::new(false), Condvar::new());
    thread::scope(|scope| {
        let idler = scope.spawn(|| idle(&is_over, &news));
        while !HAS_BEGUN.load(SeqCst) {
            thread::sleep(Duration::from_millis(1));
        }
        audit().join().unwrap();
        *is_over.lock().unwrap() = true;
        news.notify_all();
        idler.join().unwrap();
    });
    println!("{}", LEDGER.lock().unwrap());
}
