public class Fib {
    static long fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    public static void main(String[] arguments) {
        for (long began = System.nanoTime(); System.nanoTime() - began < 1000000000L; ) {
            fib(27);
        }
    }
}
