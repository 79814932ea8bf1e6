/* Runs Counts in a JVM that it is linked with: as a program, or as a plugin that calls `main`. */
#include <jni.h>

int main(void)
{
    JavaVM *vm;
    JNIEnv *jni;
    JavaVMOption option = {.optionString = "-Djava.class.path=."};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = 1, .options = &option};
    if (JNI_CreateJavaVM(&vm, (void **)&jni, &arguments) != JNI_OK)
        return 1;
    jclass counts = (*jni)->FindClass(jni, "Counts");
    jmethodID work = (*jni)->GetStaticMethodID(jni, counts, "work", "(II)V");
    (*jni)->CallStaticVoidMethod(jni, counts, work, 0, 1000);
    return (*vm)->DestroyJavaVM(vm);
}
