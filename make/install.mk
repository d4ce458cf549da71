LDFLAGS += -X remora.dev/remora/internal/images.defaultRemora=$(IMAGE)
