/* The native methods of Natives.java. Each size is unlike any of the JVM's own. */
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NATIVE(type, name, ...)                                                   \
    JNIEXPORT type Java_Natives_##name(JNIEnv *jni, jclass owner, ##__VA_ARGS__); \
    type Java_Natives_##name(__attribute__((unused)) JNIEnv *jni,                 \
                             __attribute__((unused)) jclass owner, ##__VA_ARGS__)

static const void *volatile kept;
static _Atomic bool is_staying;

NATIVE(void, leak, jint size)
{
    kept = malloc((size_t)size);
}

NATIVE(void, copyString, jstring text)
{
    kept = (*jni)->GetStringUTFChars(jni, text, NULL);
}

NATIVE(void, mallocInCriticalRegion, jbyteArray array)
{
    void *elements = (*jni)->GetPrimitiveArrayCritical(jni, array, NULL);
    kept = malloc(7001);
    (*jni)->ReleasePrimitiveArrayCritical(jni, array, elements, 0);
}

NATIVE(void, stayInCriticalRegion, jbyteArray array)
{
    kept = (*jni)->GetPrimitiveArrayCritical(jni, array, NULL);
    is_staying = true;
    for (;;)
        pause();
}

NATIVE(jboolean, isStaying)
{
    return is_staying;
}

NATIVE(void, lookUpMalloc)
{
    kept = dlsym(dlopen("libc.so.6", RTLD_LAZY), "malloc");
}

static void *unattached_thread(void *unused)
{
    kept = malloc(7002);
    return unused;
}

NATIVE(void, mallocOnOwnThread)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, unattached_thread, NULL) == 0)
        pthread_join(thread, NULL);
}

NATIVE(jboolean, mallocInForkedChild)
{
    int status = -1;
    usleep(1000);
    pid_t child = fork();
    if (child == 0) {
        kept = malloc(7003);
        _exit(0);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}
