package app;

import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

/** Has a deadlock, a hot method, an allocating one and two contended locks. It then runs the main class that is its argument. */
public class Busy {
    private static final Object MONITOR = new Object();
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static volatile long sum;
    private static volatile Object kept;

    interface Work {
        void run() throws InterruptedException;
    }

    public static void main(String[] args) throws Exception {
        Object stock = new Object();
        Object till = new Object();
        CountDownLatch both = new CountDownLatch(2);
        repeat("checkout", () -> takeBoth(stock, till, both));
        repeat("refund", () -> takeBoth(till, stock, both));
        repeat("pricing", Busy::priceBaskets);
        repeat("invoices", Busy::renderInvoices);
        repeat("idle", () -> new LinkedBlockingQueue<>().poll(20, java.util.concurrent.TimeUnit.MILLISECONDS));
        for (int i = 0; i < 2; i++) {
            repeat("ledger", Busy::writeLedger);
            repeat("audit", Busy::writeAudit);
        }
        Class.forName(args[0]).getMethod("main", String[].class).invoke(null, (Object) Arrays.copyOfRange(args, 1, args.length));
    }

    private static void repeat(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                for (; ; Thread.sleep(10)) {
                    work.run();
                }
            } catch (InterruptedException e) {
                // The thread ends.
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void takeBoth(Object first, Object second, CountDownLatch both) throws InterruptedException {
        synchronized (first) {
            both.countDown();
            both.await();
            synchronized (second) {
                sum++;
            }
        }
    }

    static void priceBaskets() {
        long value = sum;
        for (long i = 1; i < 1_000_000; i++) {
            value += value % i + 1;
        }
        sum = value;
    }

    static void renderInvoices() {
        for (int i = 0; i < 64; i++) {
            kept = new long[512];
        }
    }

    static void writeLedger() throws InterruptedException {
        synchronized (MONITOR) {
            Thread.sleep(30);
        }
    }

    static void writeAudit() throws InterruptedException {
        LOCK.lock();
        try {
            Thread.sleep(30);
        } finally {
            LOCK.unlock();
        }
    }
}
