package dev.remora.launcher;

/** Edits a class file's constant pool, as chapter 4.4 of the JVM specification describes it. */
final class ConstantPool {
    /** The offset of the first entry. The count of entries comes just before it. */
    static final int START = 10;

    private static final int UTF8 = 1, LONG = 5, DOUBLE = 6, CLASS = 7, METHOD = 10;
    /** The size of an entry after its tag, by tag. */
    private static final int[] SIZES = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

    private final byte[] bytes;
    private final int[] offsets;
    private int end = START;

    private ConstantPool(byte[] bytes) {
        this.bytes = bytes;
        offsets = new int[read(START - 2)];
        for (int i = 1; i < offsets.length; i++) {
            int tag = bytes[end];
            offsets[i] = end;
            end += 1 + SIZES[tag] + (tag == UTF8 ? read(end + 1) : 0);
            if (tag == LONG || tag == DOUBLE) {
                i++;
            }
        }
    }

    /** Returns the class with its System.exit pointing at the exit method of owner, or null if it has none. */
    static byte[] redirectExit(byte[] bytes, String owner) {
        ConstantPool pool = new ConstantPool(bytes);
        int count = pool.offsets.length;
        byte[] changed = null;
        for (int offset : pool.offsets) {
            if (offset != 0 && count < 0xfffd && pool.isExit(offset)) {
                changed = changed != null ? changed : pool.withClass(owner);
                write(changed, offset + 1, count + 1);
            }
        }
        return changed;
    }

    private boolean isExit(int offset) {
        return bytes[offset] == METHOD && isNamed(read(offset + 3), "exit") && isNamed(read(offset + 1), "java/lang/System");
    }

    /** Tests the name of a class, or of a member. Each has its index first. */
    private boolean isNamed(int index, String name) {
        int text = offsets[read(offsets[index] + 1)];
        boolean same = read(text + 1) == name.length();
        for (int i = 0; same && i < name.length(); i++) {
            same = bytes[text + 3 + i] == name.charAt(i);
        }
        return same;
    }

    /** Returns a copy with two more entries: a name, and the class of that name. */
    private byte[] withClass(String name) {
        int entry = end + 3 + name.length();
        byte[] copy = new byte[bytes.length + entry + 3 - end];
        System.arraycopy(bytes, 0, copy, 0, end);
        System.arraycopy(bytes, end, copy, entry + 3, bytes.length - end);
        write(copy, START - 2, offsets.length + 2);
        copy[end] = UTF8;
        write(copy, end + 1, name.length());
        for (int i = 0; i < name.length(); i++) {
            copy[end + 3 + i] = (byte) name.charAt(i);
        }
        copy[entry] = CLASS;
        write(copy, entry + 1, offsets.length);
        return copy;
    }

    private int read(int offset) {
        return (bytes[offset] & 0xff) << 8 | (bytes[offset + 1] & 0xff);
    }

    private static void write(byte[] to, int offset, int value) {
        to[offset] = (byte) (value >> 8);
        to[offset + 1] = (byte) value;
    }
}
