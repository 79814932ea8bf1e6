/** Each of four threads makes COUNT items and keeps every tenth. The arguments: COUNT, how to end. */
public final class Counts {
    static final class Item {
        long first;
        long second;
    }

    static final int THREADS = 4;
    static final Item[][] KEPT = new Item[THREADS][];
    /** Without this, the JIT would remove the items that are not kept. */
    static volatile Object escaped;

    static void work(int thread, int count) {
        KEPT[thread] = new Item[count / 10]; // array
        for (int i = 0; i < count; i++) {
            Item item = new Item(); // item
            escaped = item;
            if (i % 10 == 0) {
                KEPT[thread][i / 10] = item;
            }
            if (thread == 0 && i == count / 2) {
                System.gc();
            }
        }
    }

    static void recurse(int depth) {
        if (depth > 0) {
            recurse(depth - 1);
        } else {
            escaped = new short[3][5];
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        int count = Integer.parseInt(arguments[0]);
        Thread[] threads = new Thread[THREADS - 1];
        for (int i = 0; i < threads.length; i++) {
            int number = i + 1;
            threads[i] = new Thread(() -> work(number, count));
            threads[i].start();
        }
        work(0, count);
        for (Thread thread : threads) {
            thread.join();
        }
        recurse(500);
        escaped = null;
        System.out.println("done");
        switch (arguments.length > 1 ? arguments[1] : "return") {
            case "exit" -> System.exit(3);
            case "halt" -> Runtime.getRuntime().halt(3);
            case "throw" -> throw new IllegalStateException();
            default -> { }
        }
    }
}
