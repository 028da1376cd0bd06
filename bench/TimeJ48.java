import weka.classifiers.trees.J48;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/**
 * Arguments: an ARFF file to fit, one to test, the rows to warm up on, and the number of fits.
 * Prints "ready", then two lines per fit: its seconds; the tree's nodes and test accuracy.
 */
public class TimeJ48 {
    public static void main(String[] args) throws Exception {
        Instances train = read(args[0]), test = read(args[1]);
        int warmUpRows = Math.min(Integer.parseInt(args[2]), train.numInstances());
        new J48().buildClassifier(new Instances(train, 0, warmUpRows));
        System.out.println("ready");
        for (int fit = 0; fit < Integer.parseInt(args[3]); fit++) {
            J48 tree = new J48();
            long start = System.nanoTime();
            tree.buildClassifier(train);
            System.out.println((System.nanoTime() - start) / 1e9);
            System.out.println((int) tree.measureTreeSize() + " " + accuracy(tree, test));
        }
    }

    static Instances read(String path) throws Exception {
        Instances rows = DataSource.read(path);
        rows.setClassIndex(rows.numAttributes() - 1);
        return rows;
    }

    static double accuracy(J48 tree, Instances test) throws Exception {
        double right = 0;
        for (int row = 0; row < test.numInstances(); row++) {
            if (tree.classifyInstance(test.instance(row)) == test.instance(row).classValue()) {
                right++;
            }
        }
        return right / test.numInstances();
    }
}
