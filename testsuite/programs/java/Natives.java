import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Mallocs from JNI (natives.c) and for direct buffers. The arguments: the library, how to end. */
public final class Natives {
    static final List<ByteBuffer> BUFFERS = new ArrayList<>();
    static volatile boolean collecting = true;

    static native void leak(int size);

    static native void copyString(String text);

    static native void mallocInCriticalRegion(byte[] array);

    static native void stayInCriticalRegion(byte[] array);

    static native boolean isStaying();

    static native void lookUpMalloc();

    static native void mallocOnOwnThread();

    static native boolean mallocInForkedChild();

    static void callLibrary() {
        for (int i = 0; i < 20_000; i++) {
            leak(11); // leak
        }
        copyString("x".repeat(4320)); // copy
        mallocInCriticalRegion(new byte[8]); // critical
        mallocOnOwnThread();
    }

    /** Collections make it likely that a fork happens during a safepoint. */
    static void forkDuringCollections() throws InterruptedException {
        Thread collector = new Thread(() -> {
            while (collecting) {
                System.gc();
            }
        });
        collector.start();
        boolean passed = true;
        for (int i = 0; i < 10; i++) {
            passed &= mallocInForkedChild();
        }
        collecting = false;
        collector.join();
        System.out.println(passed ? "done" : "a child failed");
    }

    static void leaveDaemonInCriticalRegion() throws InterruptedException {
        Thread daemon = new Thread(() -> stayInCriticalRegion(new byte[8]));
        daemon.setDaemon(true);
        daemon.start();
        while (!isStaying()) {
            Thread.sleep(1);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        System.load(arguments[0]);
        callLibrary();
        for (int i = 0; i < 10; i++) {
            BUFFERS.add(ByteBuffer.allocateDirect(1_000_000)); // buffer
        }
        switch (arguments[1]) {
            case "fork" -> forkDuringCollections();
            case "stay" -> leaveDaemonInCriticalRegion();
            default -> lookUpMalloc();
        }
    }
}
