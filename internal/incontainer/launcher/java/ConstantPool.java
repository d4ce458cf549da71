package dev.remora.launcher;

import java.io.ByteArrayOutputStream;

/** Reads and extends a class file's constant pool, as chapter 4.4 of the JVM specification describes it. */
final class ConstantPool {
    /** The offset of the first entry. The count of entries comes just before it. */
    static final int START = 10;
    static final int METHOD = 10, METHOD_HANDLE = 15;

    private static final int UTF8 = 1, LONG = 5, DOUBLE = 6, CLASS = 7, NAME_AND_TYPE = 12;
    /** The size of an entry after its tag, by tag. */
    private static final int[] SIZES = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

    final byte[] bytes;
    /** Where each entry is, by its index. An index that is not used has 0. */
    final int[] offsets;
    /** The offset of what follows the pool. */
    final int end;

    private final ByteArrayOutputStream added = new ByteArrayOutputStream(0);
    private int count;

    ConstantPool(byte[] bytes) {
        this.bytes = bytes;
        count = read(START - 2);
        offsets = new int[count];
        int at = START;
        for (int i = 1; i < count; i++) {
            int tag = bytes[at];
            offsets[i] = at;
            at += 1 + SIZES[tag] + (tag == UTF8 ? read(at + 1) : 0);
            if (tag == LONG || tag == DOUBLE) {
                i++;
            }
        }
        end = at;
    }

    boolean has(int index, int tag) {
        return offsets[index] != 0 && bytes[offsets[index]] == tag;
    }

    /** Reports whether the class has this text: as a name that it calls or declares, or as a string. */
    boolean hasText(String text) {
        for (int i = 1; i < offsets.length; i++) {
            if (has(i, UTF8) && isText(i, text)) {
                return true;
            }
        }
        return false;
    }

    boolean isMethod(int index, String owner, String method) {
        return has(index, METHOD) && isNamed(read(offsets[index] + 3), method) && isNamed(read(offsets[index] + 1), owner);
    }

    /** Tests the name of a class, or of a member. Each has its index first. */
    private boolean isNamed(int index, String name) {
        return isText(read(offsets[index] + 1), name);
    }

    boolean isText(int index, String text) {
        int at = offsets[index];
        boolean same = read(at + 1) == text.length();
        for (int i = 0; same && i < text.length(); i++) {
            same = bytes[at + 3 + i] == text.charAt(i);
        }
        return same;
    }

    /** Points a method's entry at the method of another class, with this descriptor. */
    void redirect(int index, String owner, String method, String descriptor) {
        int ownerName = addText(owner);
        write(offsets[index] + 1, begin(CLASS));
        add(ownerName);
        int methodName = addText(method);
        int type = addText(descriptor);
        write(offsets[index] + 3, begin(NAME_AND_TYPE));
        add(methodName);
        add(type);
    }

    /** Returns the class with the entries that were added, or null if they do not fit. */
    byte[] toClass() {
        if (count > 0xffff) {
            return null;
        }
        write(START - 2, count);
        ByteArrayOutputStream whole = new ByteArrayOutputStream(bytes.length + added.size());
        whole.write(bytes, 0, end);
        whole.write(added.toByteArray(), 0, added.size());
        whole.write(bytes, end, bytes.length - end);
        return whole.toByteArray();
    }

    private int addText(String ascii) {
        int index = begin(UTF8);
        add(ascii.length());
        for (int i = 0; i < ascii.length(); i++) {
            added.write(ascii.charAt(i));
        }
        return index;
    }

    /** Begins a new entry, and returns its index. */
    private int begin(int tag) {
        added.write(tag);
        return count++;
    }

    private void add(int twoBytes) {
        added.write(twoBytes >> 8);
        added.write(twoBytes);
    }

    /** Reads two bytes. */
    int read(int offset) {
        return (bytes[offset] & 0xff) << 8 | (bytes[offset + 1] & 0xff);
    }

    /** Reads four bytes. */
    int readInt(int offset) {
        return read(offset) << 16 | read(offset + 2);
    }

    private void write(int offset, int twoBytes) {
        bytes[offset] = (byte) (twoBytes >> 8);
        bytes[offset + 1] = (byte) twoBytes;
    }
}
