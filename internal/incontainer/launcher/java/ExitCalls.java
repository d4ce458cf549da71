package dev.remora.launcher;

/**
 * Points a class's calls of System.exit, Runtime.exit and Runtime.halt at ExitGuard. A call on the Runtime becomes a static call
 * with the Runtime as its first argument. That has the same length and the same effect on the stack, so no offset changes.
 */
final class ExitCalls {
    private static final int INVOKE_VIRTUAL = 0xb6, INVOKE_STATIC = 0xb8, TABLE_SWITCH = 0xaa, LOOKUP_SWITCH = 0xab, WIDE = 0xc4, INCREMENT = 0x84;
    private static final byte HANDLE_INVOKE_STATIC = 6;
    /** The length of each instruction, in rows of 16 opcodes. A 0 stands for a length that varies. */
    private static final String LENGTHS = ""
            + "1111111111111111" + "2323322222111111" + "1111111111111111" + "1111112222211111"
            + "1111111111111111" + "1111111111111111" + "1111111111111111" + "1111111111111111"
            + "1111311111111111" + "1111111113333333" + "3333333332001111" + "1133333335532311"
            + "3311043355";

    private final ConstantPool pool;
    /** Marks the entries that were methods of the Runtime. */
    private final boolean[] madeStatic;

    private ExitCalls(byte[] bytes) {
        pool = new ConstantPool(bytes);
        madeStatic = new boolean[pool.offsets.length];
    }

    /** Returns the changed class, or null if it has no such call. */
    static byte[] redirect(byte[] bytes) {
        ConstantPool pool = new ConstantPool(bytes);
        if (!pool.hasText("exit") && !pool.hasText("halt")) {
            return null;
        }
        return new ExitCalls(bytes.clone()).redirect();
    }

    private byte[] redirect() {
        boolean changed = false;
        for (int i = 1; i < madeStatic.length; i++) {
            if (pool.isMethod(i, "java/lang/System", "exit")) {
                pool.redirect(i, ExitGuard.NAME, "exit", "(I)V");
                changed = true;
            } else if (pool.isMethod(i, "java/lang/Runtime", "exit")) {
                pool.redirect(i, ExitGuard.NAME, "exit", "(Ljava/lang/Runtime;I)V");
                madeStatic[i] = true;
            } else if (pool.isMethod(i, "java/lang/Runtime", "halt")) {
                pool.redirect(i, ExitGuard.NAME, "halt", "(Ljava/lang/Runtime;I)V");
                madeStatic[i] = true;
            }
            changed |= madeStatic[i];
        }
        if (!changed) {
            return null;
        }
        changeHandles();
        int interfaces = pool.end + 6;
        int fields = interfaces + 2 + 2 * pool.read(interfaces);
        int methods = changeMembers(fields);
        changeMembers(methods);
        return pool.toClass();
    }

    /** A method reference, such as runtime::exit, is a handle in the pool. */
    private void changeHandles() {
        for (int i = 1; i < madeStatic.length; i++) {
            if (pool.has(i, ConstantPool.METHOD_HANDLE) && madeStatic[pool.read(pool.offsets[i] + 2)]) {
                pool.bytes[pool.offsets[i] + 1] = HANDLE_INVOKE_STATIC;
            }
        }
    }

    /** Goes through a table of fields or of methods, and returns the offset of what follows it. */
    private int changeMembers(int table) {
        int at = table + 2;
        for (int members = pool.read(table); members > 0; members--) {
            int attributes = pool.read(at + 6);
            at += 8;
            for (; attributes > 0; attributes--) {
                if (pool.isText(pool.read(at), "Code")) {
                    changeCode(at + 14, pool.readInt(at + 10));
                }
                at += 6 + pool.readInt(at + 2);
            }
        }
        return at;
    }

    private void changeCode(int code, int length) {
        for (int at = code; at < code + length; at = next(code, at)) {
            if (opcode(at) == INVOKE_VIRTUAL && madeStatic[pool.read(at + 1)]) {
                pool.bytes[at] = (byte) INVOKE_STATIC;
            }
        }
    }

    private int next(int code, int at) {
        // A switch's table begins at a multiple of four from the start of the code.
        int table = code + ((at - code + 4) & ~3);
        switch (opcode(at)) {
            case TABLE_SWITCH:
                return table + 12 + 4 * (pool.readInt(table + 8) - pool.readInt(table + 4) + 1);
            case LOOKUP_SWITCH:
                return table + 8 + 8 * pool.readInt(table + 4);
            case WIDE:
                return at + (opcode(at + 1) == INCREMENT ? 6 : 4);
            default:
                return at + LENGTHS.charAt(opcode(at)) - '0';
        }
    }

    private int opcode(int at) {
        return pool.bytes[at] & 0xff;
    }
}
